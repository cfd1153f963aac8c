// The column and the fault in view.

function look(trace) {
  if (picked && !includes(picked, trace)) picked = null;
  plot.trace = trace;
  $("sensor").value = trace.sensor;
  const channels = traces
    .filter((each) => each.sensor === trace.sensor)
    .map((each) => each.channel);
  $("channel").replaceChildren(...options(channels));
  $("channel").value = trace.channel;
  $("channel").hidden = !trace.channel;
  $("totals-label").hidden = trace.kind !== "counter";
  const scope = $("scope").selectedIndex;
  $("scope").replaceChildren(...scopes().map((each) => new Option(columnName(each))));
  $("scope").selectedIndex = plot.selecting ? scope : 0;
  refresh();
}

function lookAtChosen() {
  const own = traces.filter((trace) => trace.sensor === $("sensor").value);
  look(own.find((trace) => trace.channel === $("channel").value) ?? own[0]);
}

/** A click in the overview opens the fault that lies there, or else the readings. */
function lookAtOverview({ currentTarget: strip, clientX }) {
  const box = strip.getBoundingClientRect();
  const stepAt = (x) =>
    clamp(Math.floor(((x - box.left) / box.width) * timeline.size), 0, timeline.size - 1);
  const [first, last] = [stepAt(clientX - 4), stepAt(clientX + 4)];
  const own = JSON.parse(strip.dataset.traces).map((number) => traces[number]);
  const fault = listed.find(
    (each) =>
      each.first <= last && each.last >= first && own.some((trace) => includes(each, trace)),
  );
  const channel = (fault ? traces[fault.trace] : plot.trace).channel;
  pick(fault ?? null, own.find((trace) => trace.channel === channel) ?? own[0]);
  if (!fault) plot.showSteps(first, last);
  $("viewer").scrollIntoView({ block: "nearest" });
}

function showNextPart() {
  part = (part + 1) % picked.stretches.length;
  plot.showSteps(...picked.stretches[part]);
  refresh(
    `Stretch ${part + 1} of ${picked.stretches.length}: ${spanText(...picked.stretches[part])}.`,
  );
}

function tellThinning() {
  const [first, last] = plot.steps;
  const held = (trace) => trace.within(first, last).reduce((start, stop) => stop - start);
  const lacks = (trace) => held(trace) <= last - first;
  const kept = "each bin keeps its lowest and highest reading and its gravest flag.";
  let text = "";
  if (lacks(plot.trace)) text = `Thinned to keep the file small: ${kept}`;
  else if (held(plot.trace) > MOST_POINTS) text = `Thinned until you zoom in: ${kept}`;
  else if (plot.trace.neighbors.some((number) => lacks(traces[number])))
    text = `The neighbours are thinned: ${kept}`;
  $("thinned").textContent = text;
}

function refreshFault() {
  const ruling = picked ? rulingOn(picked) : "";
  // A silent fault has no readings to rule on, and those of a rejected one are no longer flagged.
  const open = picked?.stretches.length && picked.flag !== PASS;
  $("accept").disabled = !open || ruling === "accepted";
  $("reject").disabled = !open || ruling === "rejected";
  $("withdraw").disabled = !ruling || ruling === "withdrawn";
  for (const id of ["accept", "reject", "withdraw"]) $(id).hidden = !picked?.stretches.length;
  $("zoom-fault").disabled = !picked;
  $("zoom-part").disabled = !(picked?.stretches.length > 1);
  if (picked) {
    const parts = picked.stretches.length > 1 && `${picked.stretches.length} stretches`;
    const facts = [
      GRADES[picked.flag],
      spanText(picked.first, picked.last),
      parts,
      picked.ongoing && "still going on",
    ];
    const decided = marks.on(picked) ? `${ruling} by you` : picked.marked && "decided by a mark";
    $("title").textContent = `#${picked.id} ${columnName(picked)}: ${picked.kind}`;
    $("reason").textContent = picked.reason;
    $("when").textContent = [...facts, decided].filter(Boolean).join(" · ");
  } else {
    const own = faults.filter((fault) => fault.flag !== PASS && includes(fault, plot.trace));
    $("title").textContent = columnName(plot.trace);
    $("reason").textContent = `It has ${own.length ? counted(own.length, "fault") : "no fault"}.`;
    $("when").textContent = `The rows run from ${spanText(0, timeline.size - 1)}.`;
  }
}

function refreshPlot() {
  const own = marks.current.filter((mark) => includes(mark, plot.trace));
  plot.bands = own.map((mark) => ({
    steps: marks.stepsOf(mark),
    color: VERDICT_COLORS[mark.verdict],
    outlined: true,
  }));
  if (picked && !marks.on(picked)) {
    const steps = picked.stretches.length ? picked.stretches : [[picked.first, picked.last]];
    plot.bands.push({ steps, color: FLAG_COLORS[picked.flag] });
  }
  if (plot.selecting && typedRows())
    plot.bands.push({ steps: [typedRows()], color: "#0072b2", outlined: true });
  plot.totals = $("totals").checked;
  plot.redraw();
}
