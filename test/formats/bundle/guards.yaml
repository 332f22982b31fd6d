schema: dvidia.guards/v1
guards:
  approach:
    kind: zone
    debounce_s: 0.0
    release_s: 0.0
    stop: false
    hysteresis: 0.0
    centre_m:
      - -0.5
      - 0.1
      - 0.07
    size_m:
      - 0.1
      - 0.1
      - 0.14
    rpy_rad:
      - 0.0
      - 0.0
      - 0.0
    radius_m: 0.0
    keep: outside
  fast_tool:
    kind: tcp_speed
    debounce_s: 0.01
    release_s: 0.0
    stop: true
    hysteresis: 0.1
    max_m_s: 0.75
  person:
    kind: digital_input
    debounce_s: 0.0
    release_s: 0.0
    stop: true
    pin: 0
    when: high
  handoff:
    kind: digital_input
    debounce_s: 0.0
    release_s: 0.0
    stop: true
    pin: 1
    when: high
  robot_stopped:
    kind: safety_mode
    debounce_s: 0.0
    release_s: 0.0
    stop: true
  contact:
    kind: force
    debounce_s: 0.02
    release_s: 0.0
    stop: false
    hysteresis: 4.0
    max_n:
      - 12.0
  hard_push:
    kind: force
    debounce_s: 0.004
    release_s: 0.0
    stop: true
    hysteresis: 10.0
    max_n:
      - 60.0
  silent_wrench:
    kind: stale
    debounce_s: 0.0
    release_s: 0.0
    stop: true
    signal: wrench
    timeout_s: 0.05
