#include "twin_client.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace dvidia {
namespace {

struct RequestHeader {
  Request kind;
  std::uint32_t version;
  std::int64_t time_ns;
};

struct ReplyHeader {
  std::uint32_t status, write_backs;
};

constexpr std::size_t kLargestPacket = 1 << 16;
constexpr std::uint32_t kRefused = 0, kPending = 2;

bool contains(const std::vector<std::string> & names, const std::string & name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

bool TwinClient::connect(const Settings & settings) {
  close();
  settings_ = settings;
  is_pending_ = false;
  states_.assign(settings.states.size(), 0.0);
  claims_.assign(settings.commands.size(), 0);
  write_backs_.reserve(settings.commands.size());
  reply_.resize(kLargestPacket);

  sockaddr_un address{AF_UNIX, {}};
  const char * path = settings_.socket_path.c_str();
  if (settings.socket_path.size() >= sizeof address.sun_path) {
    return fail(path, "the path is too long for a socket");
  }
  std::strcpy(address.sun_path, path);
  socket_ = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (::connect(socket_, reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0) {
    return fail(path, errno == ENOENT ? "no twin is listening there" : std::strerror(errno));
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != ::geteuid()) {
    return fail(path, "it belongs to another user");
  }

  std::string hello = std::to_string(settings.rate_hz);
  for (const auto & name : settings.states) hello += "\nstate " + name;
  for (const auto & name : settings.commands) hello += "\ncommand " + name;
  if (!settings.robot.empty()) hello += "\nrobot " + settings.robot;
  if (!exchange(Request::kHello, 0, hello.data(), hello.size())) close();
  return connected();
}

bool TwinClient::set_active(bool active) {
  return exchange(active ? Request::kActivate : Request::kDeactivate, 0, nullptr, 0);
}

bool TwinClient::cycle(std::int64_t time_ns, const std::vector<double> & commands) {
  return exchange(Request::kCycle, time_ns, commands.data(), commands.size() * sizeof(double));
}

bool TwinClient::read_if_pending() {
  write_backs_.clear();
  if (!is_pending_) return true;
  is_pending_ = false;
  return exchange(Request::kRead, 0, nullptr, 0);
}

bool TwinClient::switch_modes(
  Request stage, const std::vector<std::string> & start, const std::vector<std::string> & stop) {
  for (std::size_t i = 0; i < claims_.size(); ++i) {
    claims_[i] = contains(start, settings_.commands[i]) + 2 * contains(stop, settings_.commands[i]);
  }
  return exchange(stage, 0, claims_.data(), claims_.size());
}

void TwinClient::close() {
  if (connected()) ::close(socket_);
  socket_ = -1;
}

bool TwinClient::exchange(Request kind, std::int64_t time_ns, const void * body, std::size_t size) {
  write_backs_.clear();
  if (!connected()) return false;  // `error` still says why.
  RequestHeader header{kind, kProtocolVersion, time_ns};
  iovec parts[] = {{&header, sizeof header}, {const_cast<void *>(body), size}};
  msghdr message{};
  message.msg_iov = parts;
  message.msg_iovlen = 2;
  if (::sendmsg(socket_, &message, MSG_NOSIGNAL) < 0) {
    return fail("the twin is gone", std::strerror(errno));
  }
  if (!await_reply()) return fail("the twin is stuck", "no answer within timeout_ms");
  const auto received = ::recv(socket_, reply_.data(), reply_.size(), 0);
  if (received <= 0) return fail("the twin is gone", "it closed the socket");
  return unpack(static_cast<std::size_t>(received));
}

bool TwinClient::await_reply() {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + settings_.timeout;
  pollfd waiting{socket_, POLLIN, 0};
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {  // A signal ends a poll early.
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    if (::poll(&waiting, 1, static_cast<int>(left.count())) > 0) return true;
  }
  return ::poll(&waiting, 1, 0) > 0;
}

bool TwinClient::unpack(std::size_t size) {
  ReplyHeader header{};
  if (size < sizeof header) return fail("the twin's reply is malformed", "it is too short");
  std::memcpy(&header, reply_.data(), sizeof header);
  const char * body = reply_.data() + sizeof header;
  size -= sizeof header;
  if (header.status == kPending) is_pending_ = true;
  if (header.status == kRefused) {
    std::snprintf(error_.data(), error_.size(), "%.*s", static_cast<int>(size), body);
    return false;
  }
  const std::size_t states_size = states_.size() * sizeof(double);
  const std::size_t writes_size = header.write_backs * sizeof(WriteBack);
  if (header.write_backs > claims_.size() || size != states_size + writes_size) {
    return fail("the twin's reply is malformed", "it has the wrong size");
  }
  write_backs_.resize(header.write_backs);
  std::copy_n(body, states_size, reinterpret_cast<char *>(states_.data()));
  std::copy_n(body + states_size, writes_size, reinterpret_cast<char *>(write_backs_.data()));
  for (const auto & write : write_backs_) {
    if (write.index >= claims_.size()) return fail("the twin's reply is malformed", "bad index");
  }
  return true;
}

// After any of these a late reply could be taken for the next, so the connection ends.
bool TwinClient::fail(const char * what, const char * why) {
  std::snprintf(error_.data(), error_.size(), "%s: %s", what, why);
  write_backs_.clear();
  close();
  return false;
}

}  // namespace dvidia
