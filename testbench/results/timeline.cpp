#include "weir/results/timeline.hpp"

#include <algorithm>

namespace weir {
namespace {

void add_to(Track::Bin& bin, Time span, double level, double peak) {
  bin.sum += level * static_cast<double>(span.count());
  bin.peak = std::max(bin.peak, peak);
}

}  // namespace

Time Track::width_for(Time end, Time start) {
  Time width = finest;
  while ((end - Time{1}) / width - start / width >= static_cast<std::int64_t>(most_bins))
    width *= 2;
  return width;
}

void Track::add(Time from, Time to, double level) { spread(from, to, level, 0); }

void Track::hold(Time from, Time to, double level) { spread(from, to, level, level); }

void Track::raise_peak(Time time, double level) {
  Bin& bin = bin_at(time);
  bin.peak = std::max(bin.peak, level);
}

std::vector<Track::Bin> Track::bins(Time end, Time start) const {
  Track whole = *this;
  whole.reach(start, end);
  return std::move(whole.bins_);
}

Track::Bin& Track::bin_at(Time time) {
  reach(time, time + Time{1});
  return bins_[time / width_ - first_];
}

void Track::reach(Time start, Time end) {
  start_ = std::min(start_, start);
  end_ = std::max(end_, end);
  if (!bins_.empty() && start >= width_ * first_ &&
      end <= width_ * (first_ + static_cast<std::int64_t>(most_bins))) {
    while (width_ * (first_ + std::ssize(bins_)) < end) bins_.emplace_back();
    return;
  }
  if (bins_.empty()) first_ = start / width_;
  for (const Time width = width_for(end_, start_); width_ < width; width_ *= 2, first_ /= 2) {
    bins_.insert(bins_.begin(), first_ % 2, {});
    bins_.resize(bins_.size() + bins_.size() % 2);
    for (std::size_t bin = 0; bin < bins_.size() / 2; ++bin) {
      const Bin left = bins_[2 * bin], right = bins_[2 * bin + 1];
      bins_[bin] = {left.sum + right.sum, std::max(left.peak, right.peak)};
    }
    bins_.resize(bins_.size() / 2);
  }
  bins_.insert(bins_.begin(), first_ - start_ / width_, {});
  first_ = start_ / width_;
  bins_.resize((end_ - Time{1}) / width_ + 1 - first_);
}

void Track::spread(Time from, Time to, double level, double peak) {
  if (to <= from || level == 0) return;
  const std::int64_t last = first_ + std::ssize(bins_) - 1;
  if (!bins_.empty() && from >= std::max(start_, width_ * last) && to <= width_ * (last + 1)) {
    end_ = std::max(end_, to);
    return add_to(bins_.back(), to - from, level, peak);
  }
  reach(from, to);
  for (std::int64_t number = from / width_; from < to; ++number) {
    const Time next = std::min(to, (number + 1) * width_);
    add_to(bins_[number - first_], next - from, level, peak);
    from = next;
  }
}

Time Timeline::start() const {
  Time first = never;
  for (const LinkTracks& link : links) {
    first = std::min(
        {first, link.use.start(), link.stall.start(), link.queue.start(), link.marks.start()});
  }
  for (const SenderTracks& sender : senders) {
    first = std::min({first, sender.sent.start(), sender.cut.start()});
  }
  return first != never && first > end / 2 ? first : Time{};
}

}  // namespace weir
