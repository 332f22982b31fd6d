"""The marks by which each kind of client can tell the virtual control box from a real robot."""

SERIAL_NUMBER = "20990000000"  # A real one begins with the year that it was made.
REGISTER, REGISTER_VALUE = 19, int.from_bytes(b"SYNT", "big")  # of RTDE's integer outputs
REGISTER_FIELD = f"output_int_register_{REGISTER}"
# The UR driver passes on neither of those. It does pass on the second analog input, and no real
# one reads below zero.
ANALOG_INPUT = -(2.0**-30)
