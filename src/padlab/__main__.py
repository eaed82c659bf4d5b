from padlab.cli.app import start

start()
