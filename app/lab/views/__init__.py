"""The views, which are the parts of the lab's page. They are built with NiceGUI.

A view draws a `Session`, which is the state of one browser tab, and passes clicks on to it. Most
views take the session and `refresh`, a function that updates the whole page after a click. They
build their elements once, and their `update` method then keeps those in step with the session.
`page` puts the views together, and `widgets` has the elements that they share.
"""
