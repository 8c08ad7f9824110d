// Event handlers that make a change and then show what follows from it.

import { showProblem } from "./dom.js";

const DOUBLE_TAP_MS = 500;

export const report = (error) => showProblem(error.message);

export function actions(refresh) {
  let unfinished = 0;
  let isMoving = false;

  async function whileBusy(task) {
    document.body.ariaBusy = ++unfinished > 0;
    await task();
    document.body.ariaBusy = --unfinished > 0;
  }

  const action =
    (change = () => {}) =>
    (...values) =>
      whileBusy(async () => {
        showProblem("");
        await (async () => change(...values))().catch(report);
        await refresh().catch(report);
      });

  /** For a button in a list. The change moves the list, so the second tap of a double tap would hit another row. */
  const listAction =
    (change) =>
    (...values) =>
      isMoving ||
      whileBusy(async () => {
        isMoving = true;
        await action(change)(...values);
        await new Promise((resolve) => setTimeout(resolve, DOUBLE_TAP_MS));
        isMoving = false;
      });

  return { action, listAction };
}
