"""From the repository to alarms: detectors, snapshots and the characterization."""
