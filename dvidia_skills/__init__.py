"""Evidence for releasing a policy: sweeps, drills, gates and bundles."""
