"""What the launch files share.

`ros2 launch` runs under ROS's own Python, which may lack our libraries. So this imports none of our
packages, and asks the `dvidia` program instead.
"""
