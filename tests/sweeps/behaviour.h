#pragma once

/* What the unruly plugin does with a tensor of this many rows. */
enum Behaviour {
  kWorks = 1,
  kSegfaults,
  kHangs,
  kIsWrong,
  kExits,
  kLosesItsDevice,
  kIsSlow,
  kChatters,
  kWaits,
  kForks,
  kForksUnseen,
  kAbortsBeforeItsChild,
  kPrintsEscapes,
  kIsDeclined,
  kRoundsUpward,
  kChangesFolder
};
