description: lift_arm.urdf
end_effector: hand.xml
