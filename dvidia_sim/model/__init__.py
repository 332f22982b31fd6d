"""MuJoCo models: ours from a profile, and Menagerie's."""
