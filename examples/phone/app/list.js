// The ranked cards. A card that stays in the list slides to its new place.

import { byId, fromTemplate } from "./dom.js";
import { isLiked } from "./told.js";

const SLIDE = { duration: 350, easing: "cubic-bezier(0.2, 0.8, 0.2, 1)" };

export class CardList {
  #cards = new Map(); // item -> card, best first
  #onFeedback;

  constructor(onFeedback) {
    this.#onFeedback = onFeedback;
  }

  /** `entries` are recommendations with the expected `rating` and the `standing` event, where they have them. */
  show(entries) {
    const before = new Map([...this.#cards].map(([item, card], rank) => [item, { rank, top: card.offsetTop }]));
    const focused = document.activeElement;
    this.#cards = new Map(entries.map((entry) => [entry.item, this.#cards.get(entry.item) ?? this.#card(entry)]));
    byId("list").replaceChildren(...this.#cards.values());
    byId("empty").hidden = entries.length > 0;
    focused.focus({ preventScroll: true });

    entries.forEach((entry, rank) => {
      const { item, rating, standing, distanceM } = entry;
      const [card, was] = [this.#cards.get(item), before.get(item)];
      const rise = was ? was.rank - rank : before.size && Infinity;
      const move = card.querySelector(".move");
      move.textContent = rise === Infinity ? "New" : rise ? `${rise > 0 ? "↑" : "↓"} ${Math.abs(rise)}` : "";
      move.classList.toggle("up", rise > 0);
      card.querySelector(".rank").textContent = `No. ${rank + 1}`;
      card.querySelector(".rating").textContent = rating?.toFixed(1) ?? "";
      card.querySelector(".distance").textContent = distanceM === null ? "" : distanceText(distanceM);
      for (const [name, liked] of Object.entries({ like: true, dislike: false })) {
        const button = card.querySelector(`.${name}`);
        button.ariaPressed = Boolean(standing) && isLiked(standing) === liked;
        button.onclick = () => this.#onFeedback(entry, liked);
      }
      if (!matchMedia("(prefers-reduced-motion)").matches) {
        card.animate(was ? { translate: [`0 ${was.top - card.offsetTop}px`, "0 0"] } : { opacity: [0, 1] }, SLIDE);
      }
    });
  }

  /** Fills in one card at a time, with the page free between them, and stops if another list is shown. */
  async showReasons(reasonFor) {
    const cards = this.#cards;
    byId("list").ariaBusy = true;
    for (const [item, card] of cards) {
      await new Promise((resolve) => setTimeout(resolve));
      if (cards !== this.#cards) return;
      card.querySelector(".reason").textContent = await reasonFor(item);
    }
    byId("list").ariaBusy = cards !== this.#cards;
  }

  #card({ item, title }) {
    const card = fromTemplate("card");
    const name = title ?? item;
    const words = name.match(/[\p{L}\p{N}]+/gu) ?? [];
    const initials = words.length > 1 ? words.map(([first]) => first) : [...(words[0] ?? "")];
    card.querySelector(".initials").textContent = initials.slice(0, 2).join("").toUpperCase();
    card.querySelector(".title").textContent = name;
    card.dataset.item = item;
    card.style.setProperty("--hue", hue(words.at(-1) ?? name));
    card.querySelector(".like").ariaLabel = `Like ${name}`;
    card.querySelector(".dislike").ariaLabel = `Dislike ${name}`;
    return card;
  }
}

const distanceText = (metres) =>
  metres < 995 ? `${10 * Math.round(metres / 10)} m` : `${(metres / 1000).toFixed(metres < 99_950 ? 1 : 0)} km`;

const hue = (word) => [...word].reduce((sum, letter) => (sum * 137 + letter.codePointAt(0) * 47) % 360, 0);
