// The socket client, driven by lines of text, with every allocation counted.
//
//   probe SOCKET TIMEOUT_MS STATE... -- COMMAND...
//   active 0|1      set INDEX VALUE      cycle COUNT      switch 5|6 START... -- STOP...
//   read 1
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <sstream>

#include "twin_client.hpp"

static long allocations = 0;
void * operator new(std::size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void * memory) noexcept { std::free(memory); }
void operator delete(void * memory, std::size_t) noexcept { std::free(memory); }

using Names = std::vector<std::string>;

template <typename Words>
void split(Words word, Words end, Names & before, Names & after) {
  for (Names * side = &before; word != end; ++word) {
    if (std::string(*word) == "--") side = &after; else side->push_back(*word);
  }
}

int main(int count, char ** words) {
  dvidia::TwinClient::Settings settings{words[1], 500, {}, {}, std::chrono::milliseconds(std::atoi(words[2]))};
  split(words + 3, words + count, settings.states, settings.commands);
  std::vector<double> commands(settings.commands.size(), NAN);
  dvidia::TwinClient client;
  std::int64_t time_ns = 0;

  const auto take = [&](bool succeeded) {
    for (const auto & write : client.write_backs()) commands[write.index] = write.value;
    return succeeded;
  };
  const auto report = [&](bool succeeded, long allocated) {
    std::cout.precision(17);
    std::cout << (succeeded ? "ok" : client.error()) << '\t' << allocated << '\t';
    for (double value : client.states()) std::cout << value << ' ';
    std::cout << '\t';
    for (double value : commands) std::cout << value << ' ';
    std::cout << std::endl;
  };

  report(take(client.connect(settings)), 0);
  for (std::string line, verb; std::getline(std::cin, line);) {
    std::istringstream rest(line);
    unsigned number;
    Names start, stop;
    rest >> verb >> number;
    split(std::istream_iterator<std::string>(rest), {}, start, stop);
    const long before = allocations;
    bool succeeded = true;
    if (verb == "active") succeeded = take(client.set_active(number));
    if (verb == "read") succeeded = take(client.read_if_pending());
    if (verb == "set") commands[number] = std::atof(start[0].c_str());
    if (verb == "switch") succeeded = take(client.switch_modes(dvidia::Request{number}, start, stop));
    while (verb == "cycle" && succeeded && number--) {
      succeeded = take(client.cycle(time_ns += 2'000'000, commands));
    }
    report(succeeded, allocations - before);
  }
}
