"""The side panels Set-up, Suspects, Losses, Train, Runs and Classes.

The panels Alarms and Game have packages of their own.
"""
