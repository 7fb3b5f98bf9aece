"""The one path of diagnosis, from an alarm to the beliefs that a manager acts on.

    alarm -> a snapshot of each target -> a finding for each -> beliefs

The diagnosis paper takes one snapshot of an alarm, which is the case of a single target: the
alarm's node. Managers differ only in the source of their findings, and `blind` has none.
"""
