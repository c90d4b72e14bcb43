"""Other methods beside MAIHDA: simple means, regressions, trees and forests."""
