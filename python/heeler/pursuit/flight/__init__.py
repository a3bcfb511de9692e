"""Flies the players of the grid in a city of three dimensions: in MuJoCo, or in AirSim."""
