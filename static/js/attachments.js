// The files of a draft: picked, dropped or pasted, then uploaded one by one, in that order.

import { announce, byId, isTouch, showProblem } from "./page.js";

const csrfHeaders = () => JSON.parse(document.body.getAttribute("hx-headers"));
const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

// A file dropped beside the chat would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => hasFiles(event) && event.target.type !== "file" && event.preventDefault());
}

export class Attachments {
  #form;
  #list = byId("files");
  #warnings = byId("file-warnings");
  #words = this.#list.dataset;
  #onChange;
  // Each chip, and what is known of its file. It has an id once the server has it.
  #files = new Map();
  #queue = Promise.resolve();
  #problems = [];

  constructor(form, saved, onChange) {
    this.#form = form;
    this.#onChange = onChange;
    for (const file of saved) {
      if (file.id) this.#fill(this.#chip(file.name), file);
      else this.#refuse(this.#words.interrupted, file);
    }
    const picker = byId("file-picker");
    byId("attach").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.#add([...picker.files]);
      picker.value = "";
    });
    form.addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // Word and Excel put a picture of the selection beside its text.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#add([...files]);
    });
    const chat = form.closest("main");
    chat.addEventListener("dragover", (event) => chat.classList.toggle("dropping", hasFiles(event)));
    chat.addEventListener("dragleave", () => chat.classList.remove("dropping"));
    chat.addEventListener("drop", (event) => {
      chat.classList.remove("dropping");
      if (hasFiles(event) && !form.hidden) this.#add([...event.dataTransfer.files]);
    });
    // What was said of the last model may not hold for this one.
    byId("model")?.addEventListener("change", () => {
      for (const file of this.saved) if (file.picture) file.warning = "";
      this.#changed();
    });
  }

  get saved() {
    return [...this.#files.values()];
  }

  get count() {
    return this.#files.size;
  }

  get ids() {
    return this.saved.map((file) => file.id);
  }

  get isUploading() {
    return this.ids.includes(undefined);
  }

  // Resolves to the ids once every upload has ended, or to null if one failed or was taken back.
  async uploaded() {
    const awaited = [...this.#files.keys()];
    while (this.isUploading) await this.#queue;
    return awaited.every((chip) => this.#files.has(chip)) ? this.ids : null;
  }

  forget(ids) {
    for (const [chip, file] of this.#files) if (ids.includes(file.id)) this.#drop(chip);
  }

  #add(files) {
    if (!isTouch()) this.#form.elements.text.focus();
    this.#problems = [];
    showProblem("");
    for (const file of files) {
      if (file.size > Number(this.#words.mostBytes)) this.#refuse(this.#words.tooBig, file);
      else if (this.count >= Number(this.#words.mostFiles)) this.#refuse(this.#words.tooMany, file);
      else {
        const chip = this.#chip(file.name);
        this.#queue = this.#queue.then(() => this.#upload(chip, file));
      }
    }
    this.#onChange();
  }

  async #upload(chip, file) {
    const canOpen = await file.slice(0, 1).arrayBuffer().catch(() => null);
    if (!this.#files.has(chip)) return;
    const { status, response } = canOpen ? await this.#post(chip, file) : {};
    if (!this.#files.has(chip)) return;
    if (status === 201) {
      this.#fill(chip, response);
      announce(named(this.#words.attached, response));
      return this.#changed();
    }
    this.#drop(chip);
    const { failed, folder, proxyLimit } = this.#words;
    this.#refuse(response?.problem ?? (status === 413 ? proxyLimit : canOpen ? failed : folder), file);
  }

  // Only XMLHttpRequest tells how far an upload is.
  #post(chip, file) {
    const request = new XMLHttpRequest();
    const bar = chip.querySelector("progress");
    request.upload.onprogress = ({ loaded, total }) => (bar.value = total && loaded / total);
    request.upload.onload = () => bar.removeAttribute("value");
    chip.querySelector("button").addEventListener("click", () => request.abort());
    request.open("POST", this.#words.upload);
    request.responseType = "json";
    for (const header of Object.entries(csrfHeaders())) request.setRequestHeader(...header);
    const body = new FormData();
    body.set("model", byId("model")?.value ?? "");
    body.set("file", file);
    request.send(body);
    return new Promise((resolve) => (request.onloadend = () => resolve(request)));
  }

  #chip(name) {
    const chip = byId("file-chip").content.firstElementChild.cloneNode(true);
    chip.title = chip.querySelector("bdi").textContent = chip.querySelector("progress").ariaLabel = name;
    const button = chip.querySelector("button");
    button.ariaLabel = named(this.#words.remove, { name });
    button.addEventListener("click", () => this.#remove(chip));
    this.#files.set(chip, { name });
    this.#list.append(chip);
    return chip;
  }

  #fill(chip, file) {
    this.#files.set(chip, file);
    chip.querySelector("progress").remove();
    chip.querySelector("small").textContent = file.extent;
    if (file.picture) chip.querySelector("svg").replaceWith(Object.assign(new Image(), { src: file.picture, alt: "" }));
    this.#drawWarnings();
  }

  #remove(chip) {
    const { address } = this.#files.get(chip);
    // If this fails, the file expires like any other that was never sent.
    if (address) fetch(address, { method: "DELETE", headers: csrfHeaders() }).catch(() => {});
    (chip.nextElementSibling?.querySelector("button") ?? this.#form.elements.attach).focus();
    showProblem("");
    this.#drop(chip);
  }

  #drop(chip) {
    this.#files.delete(chip);
    chip.remove();
    this.#changed();
  }

  #refuse(words, file) {
    this.#problems.push(named(words, file));
    if (this.#form.isConnected) showProblem([...new Set(this.#problems)].join("\n"));
  }

  #changed() {
    this.#drawWarnings();
    this.#onChange();
  }

  #drawWarnings() {
    const text = this.saved.flatMap((file) => file.warning || []).join("\n");
    if (this.#warnings.textContent !== text) this.#warnings.textContent = text;
  }
}

const named = (words, { name }) => words.replace("{name}", () => name);
