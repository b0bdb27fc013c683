"""Devices and CPU kernels. This is the only place for private torch calls."""
