schema: dvidia.columns/v1
columns:
  timestamp: 1
  actual_q: [target_q_0, target_q_1, target_q_2, target_q_3, target_q_4, target_q_5]
units: {timestamp: s, actual_q: rad}
