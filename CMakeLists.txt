cmake_minimum_required(VERSION 3.20)
project(dvidia LANGUAGES NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

foreach(package dvidia_hw dvidia_sim dvidia_fidelity dvidia_cli)
  ament_python_install_package(${package})
endforeach()

# On the PATH, and for `ros2 run`.
foreach(destination bin lib/${PROJECT_NAME})
  install(PROGRAMS dvidia_cli/__main__.py DESTINATION ${destination} RENAME dvidia)
endforeach()

ament_package()
