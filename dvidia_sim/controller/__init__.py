"""What a UR control box does around the servos, whatever carries its commands.

UR publishes none of these laws. They behave as its manuals and driver describe, and are ours.
"""
