// A ros2_control system that exports what the URDF lists, and trades those values with the twin.
//
// Parameters: `socket`; `timeout_ms`; `rate_hz`, for a device that is polled slower than the manager
// runs; `unlisted_commands`, for a driver that exports more than its URDF lists; `robot`, where
// several robots of one world have the same interface names.
#include <mutex>
#include <sstream>

#include <hardware_interface/system_interface.hpp>
#include <lifecycle_msgs/msg/state.hpp>
#include <pluginlib/class_list_macros.hpp>

#include "twin_client.hpp"

namespace dvidia {

using hardware_interface::CallbackReturn;
using hardware_interface::return_type;
using Names = std::vector<std::string>;

class TwinSystem : public hardware_interface::SystemInterface {
 public:
  std::vector<hardware_interface::InterfaceDescription>
  export_unlisted_command_interface_descriptions() override {
    std::vector<hardware_interface::InterfaceDescription> descriptions;
    std::istringstream names(parameter("unlisted_commands", ""));
    for (std::string name; names >> name;) {
      hardware_interface::InterfaceInfo interface;
      interface.name = name.substr(name.rfind('/') + 1);
      descriptions.emplace_back(name.substr(0, name.rfind('/')), interface);
    }
    return descriptions;
  }

  std::vector<hardware_interface::StateInterface::ConstSharedPtr>
  on_export_state_interfaces() override {
    auto exported = SystemInterface::on_export_state_interfaces();
    for (const auto & state : exported) {
      states_.push_back(get_state_interface_handle(state->get_name()));
    }
    return exported;
  }

  std::vector<hardware_interface::CommandInterface::SharedPtr>
  on_export_command_interfaces() override {
    return commands_ = SystemInterface::on_export_command_interfaces();
  }

  CallbackReturn on_configure(const rclcpp_lifecycle::State &) override {
    const std::chrono::milliseconds timeout(std::atoi(parameter("timeout_ms", "1000").c_str()));
    const unsigned polled_hz = std::atoi(parameter("rate_hz", "0").c_str());
    cycles_per_exchange_ = polled_hz ? std::max(info_.rw_rate / polled_hz, 1U) : 1;
    const unsigned rate_hz = info_.rw_rate / cycles_per_exchange_;
    TwinClient::Settings settings{parameter("socket", ""), rate_hz, {}, {}, timeout};
    settings.robot = parameter("robot", "");
    for (const auto & state : states_) settings.states.push_back(state->get_name());
    for (const auto & command : commands_) settings.commands.push_back(command->get_name());
    values_.assign(commands_.size(), std::numeric_limits<double>::quiet_NaN());
    const std::lock_guard lock(mutex_);
    return transition(client_.connect(settings));
  }

  CallbackReturn on_activate(const rclcpp_lifecycle::State &) override {
    const std::lock_guard lock(mutex_);
    return transition(client_.set_active(true));
  }

  CallbackReturn on_deactivate(const rclcpp_lifecycle::State &) override {
    const std::lock_guard lock(mutex_);
    client_.set_active(false);  // A twin that is gone needs no telling.
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_cleanup(const rclcpp_lifecycle::State &) override { return hang_up(); }
  CallbackReturn on_shutdown(const rclcpp_lifecycle::State &) override { return hang_up(); }
  CallbackReturn on_error(const rclcpp_lifecycle::State &) override { return hang_up(); }

  return_type prepare_command_mode_switch(const Names & start, const Names & stop) override {
    const std::lock_guard lock(mutex_);
    return outcome(client_.switch_modes(Request::kPrepare, start, stop));
  }

  return_type perform_command_mode_switch(const Names & start, const Names & stop) override {
    const std::lock_guard lock(mutex_);
    return outcome(client_.switch_modes(Request::kPerform, start, stop));
  }

  return_type read(const rclcpp::Time & time, const rclcpp::Duration &) override {
    const std::lock_guard lock(mutex_);
    cycle_ns_ = time.nanoseconds();
    // An inactive component is read but not written.
    const bool inactive = get_lifecycle_id() == lifecycle_msgs::msg::State::PRIMARY_STATE_INACTIVE;
    const auto result =
      outcome(inactive ? client_.cycle(cycle_ns_, values_) : client_.read_if_pending());
    publish_states();
    return result;
  }

  // The twin steps here, after the controllers, so that in lockstep its clock cannot move under them.
  return_type write(const rclcpp::Time &, const rclcpp::Duration &) override {
    if (++cycles_ % cycles_per_exchange_ != 0) return return_type::OK;
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < commands_.size(); ++i) get_command(commands_[i], values_[i], true);
    return outcome(client_.cycle(cycle_ns_, values_));
  }

 private:
  std::string parameter(const std::string & name, const std::string & fallback) const {
    const auto found = info_.hardware_parameters.find(name);
    return found == info_.hardware_parameters.end() ? fallback : found->second;
  }

  return_type outcome(bool succeeded) {
    if (!succeeded) RCLCPP_ERROR(get_logger(), "%s", client_.error());
    for (const auto & [index, value] : client_.write_backs()) {
      set_command(commands_[index], value, true);
    }
    return succeeded ? return_type::OK : return_type::ERROR;
  }

  CallbackReturn transition(bool succeeded) {
    if (outcome(succeeded) != return_type::OK) return CallbackReturn::ERROR;
    publish_states();
    return CallbackReturn::SUCCESS;
  }

  void publish_states() {
    for (std::size_t i = 0; i < client_.states().size(); ++i) {
      set_state(states_[i], client_.states()[i], true);
    }
  }

  CallbackReturn hang_up() {
    const std::lock_guard lock(mutex_);
    client_.close();
    return CallbackReturn::SUCCESS;
  }

  std::mutex mutex_;  // Transitions and prepared switches come from other threads than the cycle.
  TwinClient client_;
  std::vector<hardware_interface::StateInterface::SharedPtr> states_;
  std::vector<hardware_interface::CommandInterface::SharedPtr> commands_;
  std::vector<double> values_;
  std::int64_t cycle_ns_ = 0;
  std::uint64_t cycles_ = 0;
  unsigned cycles_per_exchange_ = 1;
};

}  // namespace dvidia

PLUGINLIB_EXPORT_CLASS(dvidia::TwinSystem, hardware_interface::SystemInterface)
