// What the core leaves out. In a page, a bundler makes it a chunk of its own.

export { newEvents } from "./event-checks.js";
