"""The figures. Each drawing function takes tables or results, and returns a matplotlib `Figure`.

No function here uses pyplot, shows a window or changes the user's matplotlib settings.
"""
