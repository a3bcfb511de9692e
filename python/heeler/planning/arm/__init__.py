"""Robot arms: their files, scenes, kinematics and pictures."""
