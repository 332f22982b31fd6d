schema: dvidia.gate/v1
lineage: as delivered
physical: {monday.csv: as delivered}
trajectory: {position_rad: 3e-4, current_a: 0.4}
contact: {force_n: 5}
timing: {sensing_s: 0.01}
ranking: {mmrv: 0.1}
envelope: {joint_speed_rad_s: 1, payload_kg: [0, 2]}
policy: {force_n: 60}
