// Connects VS Code to `twill lsp`.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("twill").get("path"), args: ["lsp"] };
  client = new LanguageClient("twill", "Twill", server, { documentSelector: [{ language: "twill" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
