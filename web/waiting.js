// Pauses and time limits.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Returns a signal that aborts when `signal` does, or after `ms`. Safari has AbortSignal.any only from 17.4. */
export function within(ms, signal) {
  const limited = new AbortController();
  const abort = () => limited.abort();
  if (ms < Infinity) setTimeout(abort, ms);
  signal.addEventListener("abort", abort, { signal: limited.signal });
  if (signal.aborted) abort();
  return limited.signal;
}
