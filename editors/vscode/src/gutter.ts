// Register pressure and spill sites in the gutter, for the kernel at the cursor.
import * as vscode from "vscode";
import type { Kernel, Pressure } from "./protocol";
import type { Server } from "./server";

const LEVELS = 6;
const PAUSE_MS = 400;
const COLOURS = { plain: "#8a94a3", peak: "#3794ff", spill: "#e5822c" };

type Look = keyof typeof COLOURS;

/** A bar as long as the line's share of the peak. A spill adds an arrow, so that colour is not the only sign. */
function icon(level: number, look: Look): vscode.Uri {
  const bar = `<rect x="1" y="${look === "spill" ? 2 : 6}" width="${2 * level + 2}" height="4" rx="1"/>`;
  const arrow = look === "spill" ? `<path d="M4 8h8l-4 6z"/>` : "";
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="${COLOURS[look]}">${bar}${arrow}</svg>`;
  return vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`);
}

export class Gutter implements vscode.Disposable {
  private readonly styles = new Map<string, vscode.TextEditorDecorationType>();
  private readonly listeners: vscode.Disposable[];
  private timer?: NodeJS.Timeout;
  private request?: vscode.CancellationTokenSource;
  /** What is drawn, so that moving within a kernel asks for nothing. */
  private drawn = "";

  constructor(private readonly server: Server) {
    const soon = (): void => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.update(), PAUSE_MS);
    };
    const afresh = (): void => {
      this.drawn = "";
      soon();
    };
    this.listeners = [
      vscode.window.onDidChangeTextEditorSelection(soon),
      vscode.window.onDidChangeActiveTextEditor(afresh),
      vscode.workspace.onDidChangeConfiguration(afresh),
      server.onFigures((uri) => {
        const editors = vscode.window.visibleTextEditors.filter((editor) => editor.document.uri.toString() === uri);
        editors.forEach((editor) => this.draw(editor));
        if (uri !== vscode.window.activeTextEditor?.document.uri.toString()) return;
        this.request?.cancel();
        afresh();
      }),
    ];
  }

  private async update(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor?.document.languageId.startsWith("cuda") || editor.document.isDirty || !this.server.isRunning) return;
    const uri = editor.document.uri.toString();
    const line = editor.selection.active.line;
    const isOn = vscode.workspace.getConfiguration("cuda-lsp").get<boolean>("gutter");
    const kernels = (isOn && (await this.server.ask<Kernel[] | null>("kernels", { uri }))) || [];
    const kernel = kernels.filter((candidate) => candidate.line <= line + 1).pop() ?? kernels[0];
    const key = `${uri} ${kernel?.line}`;
    if (key === this.drawn) return;
    this.drawn = key;
    this.request?.cancel();
    const request = (this.request = new vscode.CancellationTokenSource());
    // Without nvdisasm there is nothing to draw, and the SASS view says why.
    const asked = kernel && this.server.ask<Pressure>("pressure", { uri, line }, request.token).catch(() => undefined);
    const pressure = await asked;
    if (!request.token.isCancellationRequested) this.draw(editor, pressure);
  }

  private draw(editor: vscode.TextEditor, pressure?: Pressure): void {
    const lines = pressure?.lines ?? [];
    const peak = Math.max(1, ...lines.map((line) => line.live));
    const marks = new Map<vscode.TextEditorDecorationType, vscode.DecorationOptions[]>();
    for (const { line, live, spill_stores, spill_loads } of lines.filter(
      ({ line }) => line <= editor.document.lineCount,
    )) {
      const look = spill_stores + spill_loads > 0 ? "spill" : live === peak ? "peak" : "plain";
      const style = this.style(Math.round((live / peak) * LEVELS), look);
      const text = `${live} registers live on ${pressure?.arch}${live === peak ? ", the peak" : ""}`;
      const range = new vscode.Range(
        line - 1,
        0,
        line - 1,
        editor.document.lineAt(line - 1).firstNonWhitespaceCharacterIndex,
      );
      marks.set(style, [
        ...(marks.get(style) ?? []),
        { range, hoverMessage: new vscode.MarkdownString().appendText(text) },
      ]);
    }
    this.styles.forEach((style) => editor.setDecorations(style, marks.get(style) ?? []));
  }

  private style(level: number, look: Look): vscode.TextEditorDecorationType {
    const key = `${level} ${look}`;
    const style =
      this.styles.get(key) ??
      vscode.window.createTextEditorDecorationType({ gutterIconPath: icon(level, look), gutterIconSize: "contain" });
    this.styles.set(key, style);
    return style;
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.styles.values(), ...this.listeners).dispose();
  }
}
