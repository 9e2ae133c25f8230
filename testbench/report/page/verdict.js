// The head of a run's page: what ran, how it ended, and why.
"use strict";

function setupText({ scenario }, fabric) {
  const { topology, rate, routing } = scenario.fabric;
  const several = fabric.switches.length > 1;
  const traffic = [...new Set(scenario.traffic.map((entry) => entry.pattern))].join(", ");
  return [
    `${counted(fabric.hosts.length, "host")} on ${fabric.ethernet ? "RoCE" : "InfiniBand"}`,
    topology !== "file" && rate,
    several &&
      `${topology && topology !== "file" ? `${topology} of ` : ""}${fabric.switches.length} switches`,
    several && routing && `${routing} routing`,
    traffic &&
      `traffic: ${traffic}${scenario.traffic_count > scenario.traffic.length ? ", …" : ""}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function verdictText({ verdict, failures }) {
  if (verdict === "pass") return "Every check held.";
  if (verdict === "deadlock") return "Nothing moves, and there is work left.";
  if (verdict === "timeout") return "The time limit came before the end of the work.";
  const checks = [...new Set(failures.map((failure) => failure.check))];
  if (checks.join() === "interrupt") return "The run was interrupted. These are the results so far.";
  return `${counted(checks.length, "check")} failed: ${checks.join(", ")}.`;
}

const finding = (label, text, kind = "") =>
  html("div", { class: `finding ${kind}` }, html("b", {}, label), html("div", {}, text));

/** The first `limit` items, and a line for the rest. */
function someFindings(items, limit, findingOf) {
  return [
    items.slice(0, limit).map(findingOf),
    items.length > limit && finding("", "There are more in result.json."),
  ];
}

function failureFindings({ failures }) {
  return [...grouped(failures, (failure) => failure.check)].map(([check, [first, ...others]]) =>
    finding(
      `${check} failed`,
      `At ${time(first.time_ns)}${first.where ? `, ${first.where}` : ""}: ${first.message}` +
        (others.length > 0 ? ` (and ${others.length} more in result.json)` : ""),
      "alarm",
    ),
  );
}

function deadlockFinding({ deadlock_cycle: cycle }) {
  const steps = cycle.map(
    (step) =>
      `${step.switch} port ${step.port}, class ${step.class}, holds ` +
      `${counted(step.packets, "packet")} from ${step.from} and waits for ${step.waits_for}`,
  );
  return (
    cycle.length > 0 &&
    finding(
      "deadlock cycle",
      ["These buffers wait for each other in a circle:", ...steps].join("\n"),
      "alarm",
    )
  );
}

function treeFinding(tree) {
  const named = tree.victims.slice(0, 2).map(arrowed).join(" and ");
  const victims =
    tree.victim_count === 0
      ? "All that waited was bound for it."
      : `That slowed ${counted(tree.victim_count, "pair")} of hosts that never used it` +
        `${tree.victim_count > 2 ? ", such as" : ":"} ${named}.`;
  return finding(
    "congestion tree",
    `The queue at ${arrowed(tree.root)}, class ${tree.class}, held back ` +
      `${counted(tree.links.length, "link")}. ${victims}`,
    "held",
  );
}

function faultFinding(fault) {
  const until = fault.until_ns === null ? "" : ` until ${time(fault.until_ns)}`;
  const touched =
    `It touched ${counted(fault.packets, "packet")} and ` +
    `${counted(fault.control_frames, "flow-control frame")}.`;
  // A switch discards what is bound for a dead link, so that has an effect with no frame on it.
  const untouched = fault.kind === "link-down" ? "No frame met it on the cable." : "It had no effect.";
  const effect = fault.kind === "link-up" ? "" : fault.took_effect ? touched : untouched;
  return finding(
    "fault",
    `${fault.kind} on ${fault.link} from ${time(fault.at_ns)}${until}. ${effect}`,
    "held",
  );
}

const replayFinding = ({ hosts, map }) =>
  finding(
    "trace's hosts",
    hosts
      .slice(0, 16)
      .map((name, place) => `${name} is host${map[place]}`)
      .join(", ") + (hosts.length > 16 ? ", …" : ""),
  );

/** The summary's further lines, but for those that the page tells at more length. */
function noteFindings({ notes, collectives }) {
  const told = new Set([
    "congestion tree",
    "deadlock cycle",
    "slowdown",
    ...collectives.map((each) => each.pattern),
  ]);
  const joined = [];
  for (const { label, text } of notes) {
    if (label === "" && joined.length > 0) joined.at(-1).text += `\n${text}`;
    else joined.push({ label, text });
  }
  return someFindings(
    joined.filter(({ label }) => !told.has(label)),
    24,
    ({ label, text }) => finding(label, text),
  );
}

function windowFinding({ measured }) {
  if (!measured) return null;
  const { offered_gbps: offered, accepted_gbps: accepted, latency_ns: latency } = measured;
  const parts = [
    offered != null && `offered ${gbps(offered)}`,
    accepted != null && `accepted ${gbps(accepted)}`,
    latency && `mean latency ${time(latency.mean)}, p99 ${time(latency.p99)}`,
    measured.saturated && "saturated",
  ];
  return finding(
    "measured",
    `From ${time(measured.from_ns)} to ${time(measured.to_ns)}: ` +
      `${parts.filter(Boolean).join(", ")}. All else on this page is of the whole run.`,
    measured.saturated ? "held" : "",
  );
}

function totalsTiles(result) {
  const any = result.messages > 0;
  const ifAny = (label, number, alarm) => number > 0 && [label, count(number), alarm];
  return tiles([
    any
      ? [`in ${counted(result.messages, "message")}`, bytes(result.bytes)]
      : ["packets", count(result.packets)],
    ["simulated", time(result.sim_time_ns)],
    any && ["goodput", gbps(result.goodput_gbps)],
    any && ["median completion", time(result.fct_ns.p50)],
    any && ["p99 completion", time(result.fct_ns.p99)],
    ["deepest queue", bytes(result.peak_queue_bytes)],
    ["drops", count(result.drops), result.drops > 0],
    ifAny("link losses", result.link_losses, true),
    ifAny("pause frames", result.pause_frames),
    ifAny("ECN marks", result.ecn_marks),
    ifAny("trimmed", result.trims),
    ifAny("retransmits", result.retransmits),
  ]);
}

function drawVerdict(title, run, fabric) {
  const { result } = run;
  const add = section(
    "verdict",
    [badge(result.verdict), html("h1", {}, title)],
    hint(setupText(run, fabric)),
  );
  const failed = Object.entries(run.messages.failed).map(
    ([status, number]) => `${count(number)} ${status}`,
  );
  add(
    html(
      "p",
      { class: "lead" },
      verdictText(result),
      " ",
      html("b", {}, "Bottleneck: "),
      `${arrowed(result.bottleneck.text)}.`,
    ),
    totalsTiles(result),
    failureFindings(result),
    failed.length > 0 && finding("failed messages", failed.join(", "), "alarm"),
    deadlockFinding(result),
    windowFinding(result),
    someFindings(result.congestion_trees, 3, treeFinding),
    someFindings(result.faults, 8, faultFinding),
    result.reroutes.length > 0 &&
      finding(
        "reroutes",
        `The fabric manager first rewrote the routes at ${time(result.reroutes[0].at_ns)}.`,
      ),
    result.replays.map(replayFinding),
    noteFindings(result),
  );
}

function drawScenario({ scenario, result }) {
  if (!scenario.text) return;
  section(
    "scenario",
    "Scenario",
    hint(`digest ${result.digest}`),
  )(
    html(
      "details",
      {},
      html("summary", {}, scenario.cut ? "The start of scenario.toml" : "scenario.toml"),
      html("pre", {}, scenario.text),
    ),
  );
}
