"""The one path of diagnosis, from an alarm to the beliefs that a manager acts on.

    alarm -> a snapshot of each target -> a finding for each -> beliefs

A *target* is a task, a node, a link or the cluster. A *snapshot* is a row of features about one
target, and a *finding* is the diagnoser's answer to it. *Beliefs* are the probabilities of causes
that the manager holds as a result.

The diagnosis paper (Beck and Marx Gómez) takes one snapshot of an alarm. That is the special case
of a single target, the alarm's node. The managers that diagnose differ only in the source of their
findings, and `blind` has no such source.
"""
