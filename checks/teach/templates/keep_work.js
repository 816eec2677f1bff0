// Keeps a student's edits when the server is away, and says so. Each edit is a draft in the browser's
// storage until the server has saved it. `RUN` identifies the run of the server that sent this page.
const DRAFT = "closed-form draft ", EVERY = 2000;
const notice = Object.assign(document.createElement("div"), { id: "offline", role: "alert", hidden: true });
const drafts = () => Object.fromEntries(
  Object.entries(localStorage).filter(([key]) => key.startsWith(DRAFT)).map(([key, code]) => [key.slice(DRAFT.length), code]));
// A page that opens with drafts shows older code than they hold.
let outdated = Object.keys(drafts()).length > 0, queue = Promise.resolve();

function download() {
  const text = Object.entries(drafts()).map(([name, code]) => `# ${name}\n${code}\n`).join("\n");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([text])), download: "my_edits.py" }).click();
}

function warn(words) {
  if (notice.dataset.words !== words) {
    notice.dataset.words = words;
    notice.replaceChildren(words);
    if (document.querySelector("[data-workbook]")) {
      const button = Object.assign(document.createElement("button"), { textContent: "Download the unsaved edits", onclick: download });
      notice.append(" Your edits are kept in this browser, and will be saved then. Nothing can be checked meanwhile. ", button);
    }
  }
  notice.hidden = false;
  document.body.append(notice);
}

/** Sends the drafts. If another run of the server answers, this page's session is gone, so it reloads. */
async function save() {
  const sent = drafts();
  const reply = await fetch("/work", { method: "POST", body: JSON.stringify(sent) }).catch(() => null);
  if (!reply) return warn("The lesson's server has stopped. Start closed-form teach again, and this page will carry on.");
  if (reply.status === 403) return warn("The lesson's server has restarted. Open the address that it printed, and this page will carry on.");
  if (!reply.ok) return warn(`The server cannot save your work: ${await reply.text()}. Mend that, and this page will carry on.`);
  const restarted = (await reply.text()) !== RUN;
  for (const [name, code] of Object.entries(sent)) {
    if (localStorage.getItem(DRAFT + name) === code) localStorage.removeItem(DRAFT + name);
  }
  notice.hidden = true;
  if (outdated || restarted) location.reload();
}

const saveInTurn = () => (queue = queue.then(save, save));

document.addEventListener("marimo-value-input", (event) => {
  const path = event.composedPath(), box = path.find((node) => node.dataset?.exercise);
  if (box && typeof event.detail.value === "string") {
    localStorage.setItem(DRAFT + box.dataset.exercise, event.detail.value);
    saveInTurn();
  }
});
addEventListener("DOMContentLoaded", () => {
  saveInTurn();
  setInterval(saveInTurn, EVERY);
});
