// Runs in a page before its own scripts, and lets us move the page's clock ahead.
//
// Many pages are not complete when they have loaded: a chart grows for a second, or a timer fills in a table. Printing
// at once would lose that, and waiting would be slow. So timers and animation frames go through a queue here. They
// run at their normal times until `skipAhead` is called, and then without waiting, in the same order.
//
// Nothing here protects the host or other jobs. A page that works around it can only spoil its own result.
(() => {
  window.close = () => {};  // Pages that are made for printing often call `print(); close()`.
  window.stop = () => {};  // After `stop()`, the page would never report that it has loaded.
  if (window !== top) return;
  window.name = "";  // The name would otherwise survive from the last page.
  Object.defineProperties(window, {  // The real window is tiny.
    outerWidth: { get: () => innerWidth, configurable: true },
    outerHeight: { get: () => innerHeight, configurable: true },
  });

  const HORIZON = 5000;  // The clock is moved ahead by at most this many milliseconds.
  const STEP = 100;  // After this many milliseconds, the caller gets a turn to answer the page's requests.
  // A timer with at least this delay may complete the page, but it may also dismiss a message that has been read.
  const LATE = 2000;
  const SHORT_MESSAGE = 20;  // The loss of fewer characters than this, such as "Loading...", does not count.
  let playsLateTimers = true, textBeforeLateTimers = null;
  const currentText = () => document.body?.innerText ?? "";
  const FRAME = 16;
  // Most animations follow the clock and last a second or two, so a few long frames finish them with little drawing.
  const LONG_FRAME = 250;
  let longFrames = 0;

  const real = {
    setTimeout: setTimeout.bind(window),
    clearTimeout: clearTimeout.bind(window),
    requestAnimationFrame: requestAnimationFrame.bind(window),
    now: performance.now.bind(performance),
    dateNow: Date.now,
    report: reportError.bind(window),
  };
  const timers = new Map();
  let lastId = 0, skipped = 0, nextFrame = 0, horizon = null, alarm = 0, alarmDue = Infinity;
  const now = () => real.now() + skipped;

  function add(callback, due, interval) {
    timers.set(++lastId, { id: lastId, callback, due, interval });
    if (due < alarmDue) setAlarm(due);
    return lastId;
  }

  function earliest() {
    let first = null;
    for (const timer of timers.values()) if (!first || timer.due < first.due) first = timer;
    return first;
  }

  function run(timer) {
    if (timer.interval) timer.due = now() + timer.interval;
    else timers.delete(timer.id);
    try {
      timer.callback();
    } catch (error) {
      real.report(error);
    }
  }

  // Until the first skip, one real timer runs the queue.
  function setAlarm(due) {
    real.clearTimeout(alarm);
    alarmDue = due;
    if (horizon !== null || due === Infinity) return;
    alarm = real.setTimeout(() => {
      const timer = earliest();
      if (timer && timer.due <= now() + 1) run(timer);
      setAlarm(earliest()?.due ?? Infinity);
    }, due - now());
  }

  const timerFunction = (repeats) => (handler, delay, ...values) => {
    const callback = typeof handler === "function" ? () => handler.apply(window, values) : () => (0, eval)(handler);
    const wait = Math.max(delay | 0, repeats ? 4 : 1);
    function late() {
      if (horizon === null) return callback();  // The delay has really passed while we waited for `wait-for`.
      textBeforeLateTimers ??= currentText();
      if (playsLateTimers) callback();
    }
    return add(wait >= LATE ? late : callback, now() + wait, repeats ? wait : 0);
  };
  window.setTimeout = timerFunction(false);
  window.setInterval = timerFunction(true);
  window.requestAnimationFrame = (callback) => {
    if (nextFrame <= now()) nextFrame = now() + (longFrames-- > 0 ? LONG_FRAME : FRAME);
    return add(() => callback(now()), nextFrame, 0);
  };
  window.requestIdleCallback = (callback) =>
    add(() => callback({ didTimeout: false, timeRemaining: () => FRAME }), now() + 1, 0);
  window.clearTimeout = window.clearInterval = window.cancelAnimationFrame = window.cancelIdleCallback =
    (id) => void timers.delete(Number(id));

  performance.now = now;
  Date.now = () => real.dateNow() + Math.round(skipped);
  window.Date = new Proxy(Date, {
    construct: (target, values, type) => Reflect.construct(target, values.length ? values : [target.now()], type),
  });
  Date.prototype.constructor = Date;

  // A page that is opened from a file has this function. Our page lacks it, because its address is not a secure one.
  crypto.randomUUID ??= () => {
    const url = URL.createObjectURL(new Blob());  // This URL ends in a new UUID.
    URL.revokeObjectURL(url);
    return url.slice(-36);
  };

  // The following APIs make progress only while the browser draws real frames, which it does only when we ask it to.
  let needsFrame = false, drawsFrames = false;
  Object.defineProperties(document, { hidden: { get: () => false }, visibilityState: { get: () => "visible" } });
  const decode = HTMLImageElement.prototype.decode;
  HTMLImageElement.prototype.decode = function () { needsFrame = true; return decode.call(this); };
  window.ResizeObserver = class extends ResizeObserver {
    observe(...values) { needsFrame = true; super.observe(...values); }
  };
  window.IntersectionObserver = class extends IntersectionObserver {
    constructor(callback, options) { super(callback, { ...options, rootMargin: "1000000px" }); }  // All is in view.
    observe(target) { needsFrame = true; super.observe(target); }
  };

  const refused = [];
  let error = "";
  navigation.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    event.preventDefault();
    if (event.navigationType !== "reload" && refused.length < 10) refused.push(event.destination.url);
  });

  // Opening the document removes its listeners, so they are added after `open` and before `write`.
  function load(html, withLateTimers) {
    playsLateTimers = withLateTimers;
    document.open();
    addEventListener("error", (event) => { error ||= event.message ?? ""; });
    addEventListener("unhandledrejection", (event) => { error ||= String(event.reason); });
    document.write(html);
    document.close();
  }

  // Returns whether the late timers removed text and added none.
  function dismissedText() {
    if (textBeforeLateTimers === null) return false;
    const text = currentText(), wordsBefore = new Set(textBeforeLateTimers.split(/\s+/)).add("");
    return text.length < textBeforeLateTimers.length - SHORT_MESSAGE && text.split(/\s+/).every((word) => wordsBefore.has(word));
  }

  const report = () => ({ error: error.slice(0, 200).toWellFormed(), refused, dismissedText: dismissedText() });

  // Lets promises and messages take their turn, as they would between two timers.
  const channel = new MessageChannel();
  const nextTask = () => new Promise((resolve) => { channel.port1.onmessage = resolve; channel.port2.postMessage(0); });

  // Moves the clock ahead by one step, runs the timers that are due, and tells the caller what to do next.
  async function skipAhead() {
    if (horizon === null) {
      horizon = now() + HORIZON;
      longFrames = 8;
      needsFrame ||= window.length > 0;  // The scripts in an iframe have the real requestAnimationFrame.
      setAlarm(Infinity);
    }
    await nextTask();
    if (needsFrame && !drawsFrames) {
      drawsFrames = true;
      return "needs frames";
    }
    if (needsFrame) {
      needsFrame = false;
      await new Promise(real.requestAnimationFrame);
      await nextTask();
    }
    const end = Math.min(horizon, Math.max(now(), earliest()?.due ?? 0) + STEP);
    let played = false;
    for (let timer; (timer = earliest()) && timer.due <= end; played = true) {
      if (played && timer.due > now() + FRAME) break;  // This may be the time limit of a request that has just begun.
      skipped += Math.max(0, timer.due - now());
      run(timer);
      await nextTask();
    }
    return played || needsFrame ? "go on" : "done";
  }

  Object.defineProperty(window, "oakgall", { value: Object.freeze({ load, skipAhead, report }) });
})();
