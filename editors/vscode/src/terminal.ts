import * as vscode from "vscode";
import type { Server } from "./server";

/** Runs the program in a task's terminal, without a shell. Resolves when it ends. */
export async function runInTerminal(server: Server, args: string[]): Promise<void> {
  const uri = vscode.window.activeTextEditor?.document.uri;
  const folder = (uri && vscode.workspace.getWorkspaceFolder(uri)) ?? vscode.workspace.workspaceFolders?.[0];
  // A task replaces `${…}` in its arguments, which can run a command.
  const plain = args.filter((argument) => !argument.includes("${"));
  const execution = new vscode.ProcessExecution(server.program, plain, folder ? {} : { cwd: process.cwd() });
  const scope = folder ?? vscode.TaskScope.Workspace;
  const task = new vscode.Task({ type: "process" }, scope, args[0] ?? "", "cuda-lsp", execution);
  const running = await vscode.tasks.executeTask(task);
  await new Promise<void>((resolve) => {
    const listener = vscode.tasks.onDidEndTask((ended) => {
      if (ended.execution !== running) return;
      listener.dispose();
      resolve();
    });
  });
}
