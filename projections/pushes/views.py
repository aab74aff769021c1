from ledger.store.views import View

VIEWS: tuple[View, ...] = ()
