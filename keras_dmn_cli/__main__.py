from keras_dmn_cli.main import main

raise SystemExit(main())
