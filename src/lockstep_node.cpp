// A controller manager that takes its time straight from the twin, and not by way of /clock.
//
// Usage: lockstep_node SOCKET --ros-args ...
// It sends one byte to the twin's Unix datagram socket, and from then on gets a packet for each
// tick. That is an i64: the twin's time in nanoseconds.
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>

#include <controller_manager/controller_manager.hpp>
#include <rclcpp/executors.hpp>
#include <realtime_tools/realtime_helpers.hpp>

namespace {

using controller_manager::ControllerManager;

// Returns the socket, or -1 with `errno` set.
int subscribe_to_ticks(const std::string & path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  path.copy(address.sun_path, path.size());
  const int ticks = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const timeval patience{0, 100'000};  // so that the loop notices a shutdown
  ::setsockopt(ticks, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const auto * twin = reinterpret_cast<sockaddr *>(&address);
  // Given only the family, Linux chooses the name that the twin answers to.
  const bool is_heard = ::bind(ticks, twin, sizeof address.sun_family) == 0 &&
    ::connect(ticks, twin, sizeof address) == 0 && ::send(ticks, "", 1, 0) == 1;
  return is_heard ? ticks : -1;
}

// Waits for a tick, and returns the newest of those that have come, or 0 if none has.
std::int64_t newest_tick_ns(int ticks) {
  std::int64_t newest_ns = 0, tick_ns = 0;
  for (int flags = 0; ::recv(ticks, &tick_ns, sizeof tick_ns, flags) == sizeof tick_ns;) {
    newest_ns = tick_ns;
    flags = MSG_DONTWAIT;
  }
  return newest_ns;
}

void set_time(rclcpp::Clock & clock, std::int64_t now_ns) {
  const std::lock_guard lock(clock.get_clock_mutex());
  if (rcl_set_ros_time_override(clock.get_clock_handle(), now_ns) != RCL_RET_OK) {
    throw std::runtime_error(rcl_get_error_string().str);
  }
}

void run_cycles(ControllerManager & manager, int ticks) {
  // Where that is allowed. Otherwise each publisher's thread interrupts the cycle that wakes it.
  realtime_tools::configure_sched_fifo(manager.get_parameter_or("thread_priority", 50));
  const std::int64_t period_ns = 1'000'000'000 / manager.get_update_rate();
  for (std::int64_t cycle_ns = 0; rclcpp::ok();) {
    const std::int64_t now_ns = newest_tick_ns(ticks);
    if (now_ns == 0) continue;
    set_time(*manager.get_clock(), now_ns);
    if (now_ns < cycle_ns + period_ns) continue;  // The tick was for a faster manager.
    const rclcpp::Time now(now_ns, RCL_ROS_TIME);
    const auto elapsed = rclcpp::Duration::from_nanoseconds(cycle_ns ? now_ns - cycle_ns : period_ns);
    cycle_ns = now_ns;
    manager.read(now, elapsed);
    manager.update(now, elapsed);
    manager.write(now, elapsed);
  }
}

}  // namespace

int main(int argc, char ** argv) {
  const int ticks = argc > 1 ? subscribe_to_ticks(argv[1]) : -1;
  if (ticks < 0) {
    const char * cause = argc > 1 ? std::strerror(errno) : "no socket was given";
    std::fprintf(stderr, "lockstep_node: no twin answers (%s); give its --tick-socket\n", cause);
    return 2;
  }

  // /clock trails the ticks, and would set the manager's time back. Controllers inherit only the
  // node's own arguments, so this rule goes into the global ones.
  std::vector<const char *> global(argv, argv + argc);
  global.insert(global.end(), {"--ros-args", "-r", "controller_manager:/clock:=~/unused_clock"});
  rclcpp::init(static_cast<int>(global.size()), global.data());

  auto options = controller_manager::get_cm_node_options();
  options.arguments({argv + 2, argv + argc}).append_parameter_override("use_sim_time", true);
  const auto executor = std::make_shared<rclcpp::executors::MultiThreadedExecutor>();
  const auto manager = std::make_shared<ControllerManager>(executor, "controller_manager", "", options);
  executor->add_node(manager);

  std::thread cycles([&] { run_cycles(*manager, ticks); });
  executor->spin();
  cycles.join();
  rclcpp::shutdown();
}
