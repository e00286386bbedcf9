import { app, BrowserWindow, dialog, Menu } from 'electron';
import { startShell } from './shell';

// Not awaited: Electron fires `ready` only after this module has finished loading.
void startShell({ app, BrowserWindow, dialog, Menu });
