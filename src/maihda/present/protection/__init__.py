"""Small cells. Every summary, figure and file is made from a `Protected` result, and never sees what that hides."""

from maihda.present.protection.single import Protected, protect

__all__ = ["Protected", "protect"]
