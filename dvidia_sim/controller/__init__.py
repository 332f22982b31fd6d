"""The robot controller: power, the program, motions and protective stops, for any arm.

ROS, the virtual control box and Gymnasium all go through it. It behaves as UR's manuals and driver
describe. UR publishes none of the laws, so they are ours.
"""
