// What the core leaves out. In a page, a bundler makes it a chunk of its own.

export { newEvents } from "./event-checks.js";
export { explain } from "./explaining/explanation.js";
export { predict } from "./predicting.js";
