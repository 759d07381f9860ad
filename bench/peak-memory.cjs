// Preloaded into a measured process; prints its peak resident size in KiB as it ends.
const { existsSync, readFileSync, writeSync } = require("node:fs");

// On Linux, maxRSS starts from the size of the process that forked this one; VmHWM does not.
const STATUS = "/proc/self/status";

process.on("exit", () => {
  const peak = existsSync(STATUS)
    ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))[1]
    : process.resourceUsage().maxRSS;
  writeSync(2, `\n${peak}\n`);
});
