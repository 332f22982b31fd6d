"""What is read from the twin in Python. The sensor model itself is `kernel/sensor.py`."""
