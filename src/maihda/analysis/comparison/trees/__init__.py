"""Decision trees and forests, as methods to compare MAIHDA with."""
