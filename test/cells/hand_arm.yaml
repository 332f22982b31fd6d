schema: dvidia.profile/v2
extends: ur5e
end_effector: {file: hand.xml}
