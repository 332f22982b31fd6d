cmake_minimum_required(VERSION 3.20)
project(dvidia LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(hardware_interface REQUIRED)
if(hardware_interface_VERSION VERSION_LESS 4.41)
  message(FATAL_ERROR "dvidia needs ros2_control 4.41 or later, and found ${hardware_interface_VERSION}. "
                      "On Jazzy, upgrade it with apt. For Humble, see docs/install.md.")
endif()
find_package(controller_manager REQUIRED)
find_package(pluginlib REQUIRED)
find_package(realtime_tools REQUIRED)

add_library(dvidia_twin_system SHARED src/twin_client.cpp src/twin_system.cpp)
target_compile_features(dvidia_twin_system PRIVATE cxx_std_17)
target_compile_options(dvidia_twin_system PRIVATE -Wall -Wextra)
target_link_libraries(dvidia_twin_system PRIVATE hardware_interface::hardware_interface pluginlib::pluginlib)
pluginlib_export_plugin_description_file(hardware_interface src/plugin.xml)
install(TARGETS dvidia_twin_system LIBRARY DESTINATION lib)

add_executable(lockstep_node src/lockstep_node.cpp)
target_compile_features(lockstep_node PRIVATE cxx_std_17)
target_compile_options(lockstep_node PRIVATE -Wall -Wextra)
target_link_libraries(lockstep_node PRIVATE controller_manager::controller_manager realtime_tools::realtime_tools)
install(TARGETS lockstep_node RUNTIME DESTINATION lib/${PROJECT_NAME})

foreach(package dvidia_core dvidia_hw dvidia_sim dvidia_fidelity dvidia_skills dvidia_cli)
  ament_python_install_package(${package})
endforeach()

# On the PATH and for `ros2 run`. It keeps to the Python that built it, which has our libraries.
file(WRITE ${CMAKE_BINARY_DIR}/bin/dvidia "#!${Python3_EXECUTABLE}\nimport dvidia_cli.__main__\n")
file(CHMOD ${CMAKE_BINARY_DIR}/bin/dvidia PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
foreach(destination bin lib/${PROJECT_NAME})
  install(PROGRAMS ${CMAKE_BINARY_DIR}/bin/dvidia DESTINATION ${destination})
endforeach()

# So that the first launch does not wait for the kernel. If this fails, that launch says why.
install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" -E env
  \"PYTHONPATH=${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}:$ENV{PYTHONPATH}\"
  \"${CMAKE_BINARY_DIR}/bin/dvidia\" compile ERROR_QUIET)")

# xacro cannot ask which parameters a macro has. The launch files look again each time.
execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_SOURCE_DIR}/launch/dvidia_launch/installed.py
                OUTPUT_FILE ${CMAKE_BINARY_DIR}/installed.xacro COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${CMAKE_BINARY_DIR}/installed.xacro DESTINATION share/${PROJECT_NAME}/urdf)

install(DIRECTORY launch urdf DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES config/cell.rviz config/controllers.yaml config/plotjuggler.xml DESTINATION share/${PROJECT_NAME}/config)
install(FILES dvidia_core/guards/default.yaml DESTINATION share/${PROJECT_NAME}/config RENAME guards.yaml)
install(DIRECTORY config/moveit DESTINATION share/${PROJECT_NAME}/config)
install(DIRECTORY dvidia_sim/profile/bundled/ DESTINATION share/${PROJECT_NAME}/config/profiles)

if(BUILD_TESTING)
  find_package(launch_testing_ament_cmake REQUIRED)
  file(GLOB launch_tests CONFIGURE_DEPENDS test/launch/test_*.py)
  foreach(file ${launch_tests})
    get_filename_component(name ${file} NAME_WE)
    add_launch_test(${file} TARGET ${name} TIMEOUT 600
                    APPEND_ENV PYTHONPATH=${CMAKE_SOURCE_DIR}/test/launch)
    # These do not run in real time, so they may share the machine with each other.
    if(NOT name MATCHES "^test_(cell|controllers|drivers_script|fast_lockstep|files|installation|lockstep|two_arms)$")
      set_tests_properties(${name} PROPERTIES RUN_SERIAL TRUE)
    endif()
  endforeach()
endif()

ament_package()
