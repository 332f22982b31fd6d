schema: dvidia.guards/v1
guards:
  fast_tool:
    kind: tcp_speed
    debounce_s: 0.01
    release_s: 0.0
    stop: true
    hysteresis: 0.1
    max_m_s: 1.0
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
    timeout_s: 0.2
  person:
    kind: digital_input
    debounce_s: 0.0
    release_s: 0.0
    stop: true
    pin: 0
    when: high
  robot_stopped:
    kind: safety_mode
    debounce_s: 0.0
    release_s: 0.0
    stop: true
