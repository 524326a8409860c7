"""One fit from end to end: choose members, blend them and calibrate the blend."""
