# VisCtrl as published: Algorithm 1, on every view by itself.
editor: visctrl
every_view: true
