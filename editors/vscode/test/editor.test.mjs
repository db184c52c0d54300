import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { openWorkbench } from "./workbench.mjs";

function withWorkbench(name, options, use) {
  test(name, async () => {
    const code = await openWorkbench(options);
    try {
      await use(code);
    } catch (error) {
      await code.photograph(`failed ${name}`);
      throw error;
    } finally {
      await code.close();
    }
  });
}

async function hoverAndFix(code, shade) {
  await code.open("device.cu");
  await code.see(".view-line", /removed\sin\s13.0/);
  await code.type("Control+g", "11:24");
  await code.type("F1", "Show or Focus Hover");
  await code.see(".monaco-hover", "cudaDevAttrClockRate");
  await code.photograph(`hover-${shade}`);
  await code.page.keyboard.press("Escape");
  await code.type("Control+g", "10:6");
  await code.page.keyboard.press("Control+.");
  await code.see(".action-widget", "Replace with cudaDeviceSynchronize");
  await code.page.keyboard.press("Enter");
  await code.see(".view-line", "cudaDeviceSynchronize");
}

const THEMES = Object.entries({ dark: "Default Dark Modern", light: "Default Light Modern" });

for (const [shade, theme] of THEMES) {
  withWorkbench(`every view, ${shade}`, { theme }, async (code) => {
    await hoverAndFix(code, shade);
    await code.see(".statusbar-item", "CUDA 12.4 to 13.3 · sm_75 sm_90");

    await code.open("blur.cu");
    await code.page.keyboard.press("Control+b");
    await code.see(".codelens-decoration", /sm_90: 64 registers · spills/);
    await code.type("Control+g", "10:5");
    await code.see(".glyph-margin-widgets [class*=TextEditorDecorationType]");
    await code.type("F1", "CUDA: Show SASS");
    await code.see(".view-line", /live\sregisters/);
    await code.type("Control+g", "13:5");
    await code.see(".view-line", /blur.cu:13/);
    await code.photograph(`sass-${shade}`);

    await code.page.locator(".codelens-decoration a", { hasText: "sm_75" }).click({ position: { x: 20, y: 5 } });
    const report = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await report.getByText("blur on sm_75").waitFor();
    await report.getByRole("button", { name: "Target" }).press("Enter");
    await report.getByRole("button", { name: "Target" }).press("Enter");
    assert.match(await report.locator("tbody tr").first().innerText(), /sm_90/);
    await report.locator("tbody button").first().press("Enter");

    await code.page
      .locator(".view-line", { hasText: "__launch_bounds__" })
      .first()
      .click({ position: { x: 9, y: 5 } });
    await code.type("Control+g", "4:41");
    await code.page.keyboard.press("Delete");
    await code.page.keyboard.type("2");
    await code.page.keyboard.press("Control+s");
    await code.see(".codelens-decoration", /sm_90: 32 registers, −32 · spills/);
    await report.getByRole("button", { name: "Try other launch bounds" }).press("Enter");
    const apply = report.getByRole("button", { name: "Apply __launch_bounds__(1024, 1)" });
    await apply.waitFor();
    await code.photograph(`report-${shade}`);
    await apply.click();
    await code.see(".codelens-decoration", /sm_90: 64 registers, \+32/);
    assert.match(readFileSync(join(code.project, "blur.cu"), "utf8"), /__launch_bounds__\(1024, 1\)/);
  });
}

const transpose = {
  "cuda-lsp.toml": 'cuda = "13.3"\narch = 80\n',
  "transpose.cu": `__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.x * 1024 + threadIdx.y];
  __syncthreads();
  out[threadIdx.y * 1024 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void run(const float *in, float *out) { transpose<<<1, dim3(32, 32)>>>(in, out); }
`,
};

for (const [shade, theme] of THEMES) {
  withWorkbench(`drawings, ${shade}`, { theme, files: transpose }, async (code) => {
    await code.open("transpose.cu");
    await code.page.keyboard.press("Control+b");
    await code.see(".codelens-decoration", /32×\sbank\sconflicts\son\sline\s5/);
    await code.type("Control+g", "3:5");
    await code.type("F1", "Show or Focus Hover");
    await code.see(".monaco-hover", "takes 32 sectors");
    await code.photograph(`access-hover-${shade}`);
    await code.page.locator(".monaco-hover a", { hasText: "uncoalesced-access" }).click();
    const report = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await report.getByRole("img", { name: "takes 32 sectors, where 4 would do" }).waitFor();
    await code.page.mouse.click(300, 600);
    await code.miss(".monaco-hover:visible");
    await code.photograph(`sectors-${shade}`);
    await report.getByRole("button", { name: "Line 5" }).press("Enter");
    await report.getByRole("img", { name: "takes 32 wavefronts, where 1 would do" }).waitFor();
    await code.photograph(`banks-${shade}`);
  });
}

const tiles = {
  "cuda-lsp.toml": transpose["cuda-lsp.toml"],
  "tiles.cu": `#define PAD 0\n${transpose["transpose.cu"].replace("[32][32]", "[32][32 + PAD]")}`,
};

for (const [shade, theme] of THEMES) {
  withWorkbench(`macros and the save before, ${shade}`, { theme, files: tiles }, async (code) => {
    await code.open("tiles.cu");
    await code.page.keyboard.press("Control+b");
    await code.page.locator(".codelens-decoration a", { hasText: /bank\sconflicts/ }).click();
    const report = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await report.getByRole("button", { name: "Try other macros" }).press("Enter");
    await report.locator('#macros[value="PAD=0,1"]').press("Enter");
    // A later compile may draw the page again. Unlike a bare scroll, a hover then finds the cell anew.
    await report.getByRole("cell", { name: "4224 B" }).hover();
    await code.photograph(`macros-${shade}`);

    await code.page.locator(".view-line", { hasText: "PAD" }).first().click();
    await code.type("Control+g", "1:13");
    await code.page.keyboard.press("Delete");
    await code.page.keyboard.type("1");
    await code.page.keyboard.press("Control+s");
    await code.see(".codelens-decoration", /^sm_80:.*4224\sB\sshared.*global\straffic/);
    await report.getByRole("button", { name: "Compare with the save before" }).press("Enter");
    await code.see(".monaco-diff-editor .view-line", /shared\smemory\s+2/);
    await code.see(".monaco-diff-editor.side-by-side .line-insert");
    await code.photograph(`sass-change-${shade}`);
  });
}

const untrusted = { isTrusted: false, settings: { "cuda-lsp.compile": true, "cuda-lsp.cuda": "latest" } };

withWorkbench("untrusted", { theme: "Default Dark Modern", ...untrusted }, async (code) => {
  await hoverAndFix(code, "untrusted");
  await code.open("blur.cu");
  await code.see(".codelens-decoration", "Supports CUDA 11.2");
  await code.page.waitForTimeout(8000);
  assert.equal(await code.page.locator(".codelens-decoration", { hasText: "registers" }).count(), 0);

  await code.type("F1", "Manage Workspace Trust");
  await code.page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust$/ }).click();
  await code.see(".codelens-decoration", "registers");
});

const files = {
  "cuda-lsp.toml": 'cuda = "12.4..13.3"\narch = 80\n',
  "stop.cu": "void stop() {\n  cudaThreadExit();\n}\n",
  "value.h": "#define VALUE 1111\n",
  "store.cu": '#include "value.h"\n__global__ void store(int *p) {\n  *p = VALUE;\n}\n',
};

withWorkbench("nothing stale", { theme: "Default Dark Modern", files }, async (code) => {
  const bars = ".glyph-margin-widgets [class*=TextEditorDecorationType]";
  await code.open("stop.cu");
  await code.see(".squiggly-error");
  // Time for the compiler, whose error stands behind ours.
  await code.page.waitForTimeout(8000);
  await code.type("Control+g", "2:6");
  await code.page.keyboard.press("Control+.");
  await code.see(".action-widget", "Replace with cudaDeviceReset");
  await code.page.keyboard.press("Enter");
  await code.see(".view-line", "cudaDeviceReset");
  await code.miss(".squiggly-error, .squiggly-warning");

  await code.open("cuda-lsp.toml");
  await code.open("value.h");
  await code.open("store.cu");
  await code.see(".codelens-decoration", /^sm_80: \d+ registers/);
  await code.type("Control+g", "3:13");
  await code.see(bars);
  await code.type("F1", "CUDA: Show PTX");
  await code.see(".view-line", /mov.*1111/);
  await code.page.keyboard.type("+1");
  await code.see(".codelens-decoration", /\(old\)\ssm_80/);
  await code.see(".view-line", /This\sresult\sis\sold/);
  await code.miss(bars);
  await code.photograph("old");
  await code.page.keyboard.press("Control+s");
  await code.see(".view-line", /mov.*1112/);
  await code.see(bars);

  // As a change of branch does, to files that are open.
  writeFileSync(join(code.project, "value.h"), "#define VALUE 2222\n");
  await code.see(".view-line", /mov.*2223/);
  writeFileSync(join(code.project, "cuda-lsp.toml"), 'cuda = "13.0..13.3"\narch = 90\n');
  await code.see(".statusbar-item", "CUDA 13.0 to 13.3 · sm_90");
  await code.see(".codelens-decoration", /^sm_90: \d+ registers/);
  await code.see(".view-line", /for\ssm_90/);
});

withWorkbench("no toolkit", { theme: "Default Light Modern", hasToolkit: false }, async (code) => {
  await code.open("blur.cu");
  await code.see(".notification-toast .monaco-button", "Install CUDA 13.3");
  await code.page.locator(".statusbar-item", { hasText: "CUDA 12.4" }).click();
  await code.page.locator(".quick-input-list-entry", { hasText: "Architectures" }).click();
  await code.see(".quick-input-list-entry", "Ampere");
  await code.photograph("picker");
  await code.page.keyboard.press("Escape");
  await code.type("F1", "CUDA: Doctor");
  await code.see(".output-view .view-line", /toolkit/i);
  await code.photograph("doctor");
});

const typing = {
  "typing.cu": `__global__ void sum(int *p, int threshold) {

}
void run(int *p) { sum<<<1, 32>>>(p, 0); }
#ifdef __HIPCC__
int of_another_vendor;
#endif
`,
};

for (const [shade, theme] of THEMES) {
  withWorkbench(`names and the workspace, ${shade}`, { theme, files: typing }, async (code) => {
    const { keyboard } = code.page;
    await code.open("typing.cu");
    await keyboard.press("Control+b");
    await code.see(".view-line [class*=TextEditorDecorationType]", "of_another_vendor");
    await code.type("Control+g", "4:21");
    await keyboard.press("F12");
    await code.see(".statusbar-item", "Ln 1, Col 17");
    await code.type("Control+g", "2:1");
    await keyboard.type("thr");
    await code.see(".suggest-widget .monaco-list-row", "threadIdx");
    await code.see(".suggest-widget .monaco-list-row", "threshold");
    await keyboard.type("eshold = ");
    await code.miss(".suggest-widget.visible");
    await keyboard.type("__red", { delay: 200 });
    await code.see(".suggest-widget .monaco-list-row", /__reduce_add_sync.*not on sm_75/);
    await keyboard.press("Control+Space");
    await code.see(".suggest-details", "Needs sm_80 or newer");
    await code.photograph(`completion-${shade}`);
    await keyboard.press("Enter");
    await keyboard.type("(");
    await code.see(".parameter-hints-widget", /__reduce_\w+\(unsigned mask/);
    await code.photograph(`signature-${shade}`);
    await keyboard.press("Escape");
    await code.type("F1", "File: Revert File");

    await code.type("F1", "CUDA: Check the Workspace");
    const view = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await view.locator("#kernels tbody tr").first().getByText("blur.cu:4").waitFor();
    await view.locator("#grid tr", { hasText: "sm_75" }).locator("button.failing").first().click();
    await view.getByText("Findings for sm_75").waitFor();
    await code.photograph(`workspace-${shade}`);
    await view.locator("#findings li", { hasText: "__reduce_add_sync" }).getByRole("button").click();
    await code.see(".tab.active", "device.cu");
    await keyboard.type(" ");
    await view.getByText("There are edits that this check has not seen.").waitFor();
  });
}

const bare = { theme: "Default Dark Modern", hasToolkit: false };
const acceptOffer = (code) =>
  code.page.locator(".notification-toast .monaco-button", { hasText: "Install CUDA" }).click();

const oneFile = { ...bare, opening: "blur.cu", files: { "cuda-lsp.toml": null } };

for (const [shade, theme] of THEMES) {
  withWorkbench(`from one file, ${shade}`, { ...oneFile, theme }, async (code) => {
    await acceptOffer(code);
    await code.see(".notification-toast", /Installing CUDA 13.3.*\d of \d/);
    await code.photograph(`installing-${shade}`);
    assert.equal(await code.page.locator(".notification-toast", { hasText: "There is no CUDA toolkit" }).count(), 0);
    await code.see(".codelens-decoration", /sm_75: \d+ registers/);
    await code.type("F1", "CUDA: Create cuda-lsp.toml");
    await code.see(".tab.active", "cuda-lsp.toml");
    assert.match(readFileSync(join(code.project, "cuda-lsp.toml"), "utf8"), /cuda =/);
    await code.type("F1", "Welcome: Open Walkthrough");
    await code.page.locator(".quick-input-list-entry", { hasText: "CUDA LSP" }).click();
    await code.see(".getting-started-step", "Check everything");
    await code.photograph(`walkthrough-${shade}`);
  });
}

withWorkbench("from several folders, once trusted", { ...bare, opening: "folders", isTrusted: false }, async (code) => {
  await code.open("blur.cu");
  await code.see(".codelens-decoration", "Supports CUDA 11.2");
  await code.type("F1", "Manage Workspace Trust");
  await code.page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust$/ }).click();
  await code.see(".workspace-trust-editor", "You trust this workspace");
  await code.page.locator("[class*=modal-editor] .codicon-close:visible").first().click();
  await acceptOffer(code);
  await code.see(".codelens-decoration", /sm_90: 64 registers/);
});

// A mirror that drops every connection.
const mirror = createServer((socket) => socket.destroy()).unref();
await new Promise((ready) => mirror.listen(0, "127.0.0.1", ready));
const address = `http://127.0.0.1:${mirror.address().port}`;
const offline = { PIP_INDEX_URL: address, PIP_RETRIES: "1", CONDA_CHANNEL_ALIAS: address };

withWorkbench("with no network", { ...bare, variables: offline }, async (code) => {
  await code.open("device.cu");
  await acceptOffer(code);
  await code.see(".notification-toast", /was not installed.*network/);
  await code.see(".squiggly-error");
  await code.photograph("offline");
  await code.page.locator(".notification-toast .monaco-button", { hasText: "Show the Log" }).click();
  await code.see(".output-view .view-line", /error:/);
});
