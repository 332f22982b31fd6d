// The plugin's end of the socket to the twin. It knows no robot, and includes nothing of ROS.
//
// Over a SOCK_SEQPACKET Unix socket, each request gets one reply, in the host's byte order.
//
//   request   u32 kind, u32 protocol version, i64 the manager's time in ns, then
//     hello               text: the rate in Hz, then a line "state NAME" or "command NAME" for each,
//                         and "robot NAME" where several robots have the same interface names
//     cycle               f64 for each command
//     prepare, perform    u8 for each command: 1 if a controller claims it, plus 2 if one lets go
//     the others          nothing
//   reply     u32 status (0 refused, 1 accepted, 2 accepted with the step pending), u32 count, then
//     if accepted         f64 for each state, then `count` commands to overwrite: u64 index, f64
//     if refused          text: why
//
// A world with several systems steps once all have sent their cycle. The earlier ones are answered
// with "pending", and send `read` at the start of their next cycle for the states after the step.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace dvidia {

inline constexpr std::uint32_t kProtocolVersion = 2;

enum class Request : std::uint32_t {
  kHello = 1, kActivate, kDeactivate, kCycle, kPrepare, kPerform, kRead
};

struct WriteBack {
  std::uint64_t index;
  double value;
};

// Only `connect` allocates, and no call waits longer than its timeout. Not thread-safe.
class TwinClient {
 public:
  struct Settings {
    std::string socket_path;
    unsigned rate_hz;
    std::vector<std::string> states, commands;
    std::chrono::milliseconds timeout;
    std::string robot = {};
  };

  TwinClient() = default;
  TwinClient(const TwinClient &) = delete;
  TwinClient & operator=(const TwinClient &) = delete;
  ~TwinClient() { close(); }

  // Each returns false on failure, which `error` explains. A mere refusal keeps the connection.
  bool connect(const Settings & settings);
  bool set_active(bool active);
  bool cycle(std::int64_t time_ns, const std::vector<double> & commands);
  bool read_if_pending();
  bool switch_modes(
    Request stage, const std::vector<std::string> & start, const std::vector<std::string> & stop);
  void close();

  bool connected() const { return socket_ >= 0; }
  const char * error() const { return error_.data(); }
  // Both are from the last reply.
  const std::vector<double> & states() const { return states_; }
  const std::vector<WriteBack> & write_backs() const { return write_backs_; }

 private:
  bool exchange(Request kind, std::int64_t time_ns, const void * body, std::size_t size);
  bool await_reply();
  bool unpack(std::size_t size);
  bool fail(const char * what, const char * why);

  int socket_ = -1;
  bool is_pending_ = false;
  Settings settings_;
  std::vector<double> states_;
  std::vector<WriteBack> write_backs_;
  std::vector<std::uint8_t> claims_;
  std::vector<char> reply_;
  std::array<char, 2048> error_{};
};

}  // namespace dvidia
